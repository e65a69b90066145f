"""A package index on a test's own site."""

from tests.support.documents import zipped


def publish_wheel(site, name, files, requires=()):
    record = f"{name}-1.0.dist-info"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n" + "".join(
        f"Requires-Dist: {one}\n" for one in requires
    )
    files = {
        **files,
        f"{record}/METADATA": metadata,
        f"{record}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{record}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n",
    }
    files[f"{record}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{record}/RECORD"])
    _publish(site, name, f"{name}-1.0-py3-none-any.whl", zipped(files))


def publish_source(site, name, setup):
    """Returns its address."""
    files = {"setup.py": setup, "PKG-INFO": f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n"}
    return _publish(site, name, f"{name}-1.0.zip", zipped({f"{name}-1.0/{path}": text for path, text in files.items()}))


def _publish(site, name, file_name, content):
    url = site.serve(f"/files/{file_name}", content, "application/octet-stream")
    site.serve(f"/simple/{name}/", f'<a href="{url}">{file_name}</a>')
    return url
