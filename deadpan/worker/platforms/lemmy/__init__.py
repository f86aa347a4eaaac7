"""Lemmy and PieFed, over plain HTTP. docs/platforms.md says what each fact here rests on."""
