"""The report on a trained model."""

from thalweg.report.page import Page, render
from thalweg.workflow.model import Model


def training_page(model: Model) -> Page:
    return render("training.html", f"Predicting {model.target.name}", lines=model.describe())
