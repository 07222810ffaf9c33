"""Releases, and what each changed."""

from fastapi import APIRouter

router = APIRouter()
