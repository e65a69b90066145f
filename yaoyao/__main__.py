import sys

from django.core.exceptions import ImproperlyConfigured


def main() -> None:
    try:
        # Importing it reads the limits.
        from yaoyao import cli
    except ImproperlyConfigured as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    cli.main(prog_name="yaoyao")


if __name__ == "__main__":
    main()
