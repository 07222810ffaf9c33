"""Acts on many runs at once."""

from fastapi import APIRouter

router = APIRouter()
