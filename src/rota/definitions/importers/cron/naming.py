"""A readable name for a command line: that of the program which does the work."""

import re
from posixpath import basename

_PREPARING = r"cd|source|\.|test|\[\[?|command|export|set|umask|ulimit|sleep|if|for|while|true"
_WRAPPERS = (
    r"nice|ionice|nohup|env|exec|time|timeout|flock|sudo|chronic|setsid|run-one|then|do|"
    r"(?:ba|da|k|z)?sh|python[0-9.]*|php[0-9.]*|perl|ruby|node|java|run-parts"
)
_TOOLS = r"echo|printf|date|cat|touch|find|rm|cp|mv|tar|rsync|curl|wget|ssh|docker|systemctl|make"
PROGRAMS = re.compile(f"{_PREPARING}|{_WRAPPERS}|{_TOOLS}")
_PASSED_OVER = re.compile(rf"{_WRAPPERS}|[0-9.*?]+[smhd]?|.*\.(?:lock|lockfile|lck|pid)")
_LONGEST = 60


def name_for(command: str) -> str:
    for part in re.split(r"&&|\|\||[;|]", command):
        words = [word.strip("\"'(){}") for word in re.split(r"[<>#]", part)[0].split()]
        words = [word for word in words if word and word[0] != "-" and "=" not in word]
        programs = [basename(word.rstrip("/")) for word in words]
        program = next((each for each in programs if not _PASSED_OVER.fullmatch(each)), "")
        if re.search(r"\w", program) and not re.fullmatch(_PREPARING, program):
            stem = re.sub(r"\.(?:sh|bash|ksh|py|pl|rb|php|js|jar)$", "", program)
            return stem[:_LONGEST]
    return "job"
