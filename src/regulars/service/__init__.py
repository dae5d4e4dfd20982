"""Offers over HTTP, with a kiosk, a staff page and live tests."""

from regulars.service.app import create_app
from regulars.service.run import serve

__all__ = ["create_app", "serve"]
