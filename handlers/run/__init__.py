"""The `run:ID` job: one request's containers, result and usage."""

from handlers.run.image import image_identity
from handlers.run.job import execute

__all__ = ["execute", "image_identity"]
