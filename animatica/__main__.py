"""`python -m animatica`."""

from .cli import main

raise SystemExit(main())
