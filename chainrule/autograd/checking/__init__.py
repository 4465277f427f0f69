"""Checking derivatives against finite differences."""

from .gradcheck import gradcheck
from .gradient_report import GradientError, Report

__all__ = ["GradientError", "Report", "gradcheck"]
