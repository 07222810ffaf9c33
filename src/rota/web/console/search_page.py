"""Finds any job or run."""

from fastapi import APIRouter

router = APIRouter()
