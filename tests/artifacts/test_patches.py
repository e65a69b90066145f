import subprocess

from hypothesis import given, settings
from hypothesis import strategies as st

from artifacts.formats import patches

PIECES = [b"one\n", b"two\r\n", b"-- three\n", b"\n", b"no end", "中文\n".encode("gbk"), b"\0\1", b"\x0c\r"]
contents = st.none() | st.lists(st.sampled_from(PIECES), max_size=6).map(b"".join)
names = st.sampled_from(["a.py", "src/b c.txt", "文档/说明.md", 'say "hi".md'])


@settings(max_examples=60)
@given(
    changes=st.dictionaries(names, st.tuples(contents, contents).filter(lambda pair: pair[0] != pair[1]), min_size=1)
)
def test_git_applies_any_patch_and_gets_the_same_bytes(tmp_path_factory, changes):
    folder = tmp_path_factory.mktemp("tree")
    for name, (old, _new) in changes.items():
        if old is not None:
            (folder / name).parent.mkdir(exist_ok=True)
            (folder / name).write_bytes(old)
    patch = b"".join(patches.between(name, *pair) for name, pair in changes.items())
    patches.verify("changes.patch", patch.decode("latin-1"))
    subprocess.run(["git", "apply", "--whitespace=nowarn"], input=patch, cwd=folder, check=True)
    found = {name: (folder / name).read_bytes() if (folder / name).exists() else None for name in changes}
    assert found == {name: new for name, (_old, new) in changes.items()}


def test_a_long_file_gets_a_patch_of_only_its_changes():
    old = [b"line %d\n" % number for number in range(16_000)]
    new = [b"changed\n" if number % 2 else line for number, line in enumerate(old)]
    assert patches.between("a", b"".join(old), b"".join(new)).count(b"\n-line") == 8000
