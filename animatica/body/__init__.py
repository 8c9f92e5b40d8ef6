"""What a skeleton means: which bones are the body, which are detail, how a limb reaches."""

__all__: list[str] = []
