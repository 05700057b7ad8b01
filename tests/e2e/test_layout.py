"""Includes point down the layout: a folder sees only the libraries that its CMakeLists names."""

import re

from conftest import ROOT

SRC = ROOT / "src"


def libraries():
    """Each library's folder and the libraries that it uses."""
    found = {}
    for lists in SRC.rglob("CMakeLists.txt"):
        call = re.search(r"berth_library\((\w+)([^)]*)\)", lists.read_text())
        uses = call[2].partition("LINKS")[0].replace("USES", "").split()
        found[call[1]] = (lists.parent, uses)
    return found


def test_includes_point_down():
    known = libraries()

    def visible(name):
        folder, uses = known[name]
        return {folder}.union(*map(visible, uses))

    wrong, checked = [], 0
    for name, (folder, _) in known.items():
        allowed = visible(name)
        for file in [*folder.rglob("*.h"), *folder.rglob("*.cpp")]:
            for header in re.findall(r'^#include "(\w+/.+)"', file.read_text(), re.M):
                checked += 1
                if not allowed & set((SRC / header).parents):
                    wrong.append(f"{file.relative_to(ROOT)} includes {header}")
    assert checked and not wrong


RULES = SRC / "kube/rules"
STRING = r'"((?:[^"\\\n]|\\.)*)"'
# The same words, where they do not stand for the rule.
OTHER_MEANINGS = {
    # The kubelet's own reasons for rejecting a pod.
    "kube/admission/kubelet.cpp": {"NodeAffinity", "NodePorts", "TaintToleration"},
    "kube/model/observations.cpp": {"NodeAffinity", "NodePorts", "TaintToleration"},
    # A feature gate.
    "kube/model/features.cpp": {"NodeDeclaredFeatures"},
    # Why a pod blocks a drain.
    "kube/report/what_if/drain_parts.cpp": {"NodeName"},
}


def code_outside_rules():
    """Each file of the Kubernetes side and its text, without comments."""
    for folder in ("kube", "console", "cli"):
        for file in (SRC / folder).rglob("*"):
            if file.suffix in (".h", ".cpp", ".js") and RULES not in file.parents:
                yield str(file.relative_to(SRC)), re.sub(r"(^|\s)//.*", "", file.read_text())


def test_a_rule_is_named_and_its_causes_are_worded_only_in_rules():
    rules = "".join(file.read_text() for file in RULES.glob("*.cpp"))
    names = dict(re.findall(r"RuleInfo (k\w+)\(\s*" + STRING, rules))
    causes = re.findall(r"constexpr Cause k\w+\(\s*\{\s*(?:\.text = )?" + STRING, rules)
    assert set(names) == set(re.findall(r"RULE\((k\w+)\)", rules))
    assert len(causes) == rules.count("constexpr Cause k")
    wrong = []
    for file, code in code_outside_rules():
        texts = "\n".join(re.findall(STRING, code))
        found = {name for name in names.values() if re.search(rf"\b{name}\b", texts)}
        found |= {cause for cause in causes if cause in texts}
        found |= set(re.findall(r"\bCause\s+k\w+|\bRuleInfo\s+k\w+", code))
        wrong += [f"{file}: {each}" for each in found ^ OTHER_MEANINGS.get(file, set())]
    assert not wrong


def test_only_commit_binds():
    # Of a socket or of the API server's binding, `bind` is not called as a member.
    binders = [file for file, code in code_outside_rules() if re.search(r"(\.|->)bind\(", code)]
    assert binders == ["kube/scheduler/plan.cpp"]
