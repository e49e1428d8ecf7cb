import signal

import pytest
from numba.core import event
from numba.core.caching import NullCache

from thalweg.kernels.compiler import kernel


class Interrupter(event.Listener):
    def on_start(self, compiling):
        signal.raise_signal(signal.SIGINT)

    def on_end(self, compiling):
        pass


def test_ctrl_c_waits_until_the_kernel_is_compiled():
    double = kernel(lambda x: 2 * x)
    double._cache = NullCache()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    try:
        with (
            event.install_listener("numba:compile", Interrupter()),
            pytest.raises(KeyboardInterrupt),
        ):
            double(1.0)
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
    assert len(double.signatures) == 1
    assert double(4.0) == 8
