import sys

from django.core.exceptions import ImproperlyConfigured


def main() -> None:
    if sys.platform == "win32":
        sys.exit("Yaoyao does not run on Windows itself. Run `wsl --install`, then install it inside WSL's Ubuntu.")
    try:
        # Importing the CLI reads the limits, which may be misconfigured.
        from yaoyao import cli
    except ImproperlyConfigured as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
    cli.main(prog_name="yaoyao")


if __name__ == "__main__":
    main()
