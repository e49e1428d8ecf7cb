from tests.models.suite import Suite
from thalweg import LogisticRegression


class TestLogisticRegression(Suite):
    model = LogisticRegression()

    def test_sparse_and_coded_storage(self):
        self.model = LogisticRegression(C=1)  # the default standardises dense columns only
        super().test_sparse_and_coded_storage()
