"""The branches that we follow in a build script, against those that bash takes."""

import subprocess

import pytest

from recipe_lint.shell.reader import ScriptText, read_script
from recipe_lint.shell.words import HAS_VARIANT

SCRIPTS = [
    'if [[ "$cuda" == 12* ]]; then echo a; elif [ "$cuda" != None ]; then echo b; else echo c; fi',
    '[[ ${cuda:-None} != "None" && $cpu == linux-64 ]] && echo a || echo b',
    'case "$cuda" in 11.*|12.*) echo a ;; None) echo b ;; *) echo c ;; esac',
    'L="7.5"; if [[ $cuda =~ ^13 ]]; then L="8.0"; fi; L+=";9.0"; echo "$L"',
    'if [[ $cuda != None ]]; then echo "${cuda%%.*}" "${cuda//./}" "${cpu#linux-}"; fi',
    'A=(one "two"); A+=(three); echo "${A[@]}"',
    'f() { if [ "$1" = None ]; then return; fi; echo "$1"; }; f $cuda; echo end',
    'for x in a b; do echo $x; done; (y=1); echo "${unset_name:-none}"',
    'if [[ -z "${unset_name+x}" ]]; then echo a; fi\nif ! [[ $cuda == None ]]; then echo b; fi',
    "cat >/dev/null <<END\necho no\nEND\necho 'a # b' \\\n  c # d",
    'if [[ $cuda == None ]]; then exit 0; fi; if test "${cuda%.*}" -ge 13; then echo a; fi',
]


@pytest.mark.parametrize("script", SCRIPTS, ids=range(len(SCRIPTS)))
def test_the_same_commands_are_reached(script):
    for cuda, cpu in [("12.9", "linux-64"), ("13.0", "linux-aarch64"), ("None", "linux-64")]:
        variables = {"cuda": cuda, "cpu": cpu}
        bash = subprocess.run(["bash", "-c", script], env=variables, capture_output=True, text=True)
        ours = read_script(ScriptText.of_file("a.sh", script), variables | {HAS_VARIANT: ""}, {})
        echoes = [each for each in ours.commands if each.words[0] == "echo"]
        assert [each.text.split()[1:] for each in echoes] == [
            line.split() for line in bash.stdout.splitlines()
        ]
        assert all(each.is_certain for each in echoes) and not ours.gaps
