"""A slow, literal reading of the scan rules that really rolls the dice. The engine is tested against it."""

import math
import re


def found(key, text, case_sensitive, whole_words):
    if key.startswith("/"):
        return re.search(key[1:-1].replace("$", r"\Z"), text) is not None
    if not case_sensitive:
        key, text = key.lower(), text.lower()
    return re.search(rf"(^|\W){key}($|\W)", text) is not None if whole_words else key in text


def is_filtered_out(rule):
    """The speaker is Mira, with the tag t1."""
    by_name = rule["names"] and ("Mira" in rule["names"]) == rule["isExclude"]
    return by_name or (rule["tags"] and ("t1" in rule["tags"]) == rule["isExclude"])


def tokens(text):
    return math.ceil(len(text.encode()) / 3.35)


class Oracle:
    def __init__(self, entries, scan, dice):
        self.entries = sorted(entries, key=lambda entry: -entry["order"])
        self.scan = scan
        self.dice = dice
        self.tables = {"sticky": {}, "cooldown": {}}

    def generate(self, history, trigger):
        self.trigger = trigger
        self.history = history
        clock = len(history)
        self.holds = {"sticky": set(), "cooldown": set()}
        for kind, table in self.tables.items():
            for uid, (start, end, protected) in list(table.items()):
                cooldown = next(entry for entry in self.entries if entry["uid"] == uid).get("cooldown")
                if clock <= start and not protected:
                    del table[uid]
                elif clock >= end:
                    del table[uid]
                    if kind == "sticky" and cooldown:
                        self.tables["cooldown"][uid] = (clock, clock + cooldown, True)
                else:
                    self.holds[kind].add(uid)
        active = self.passes(clock)
        for entry in active:
            for kind, table in self.tables.items():
                if entry.get(kind):
                    table.setdefault(entry["uid"], (clock, clock + entry[kind], False))
        return [entry["uid"] for entry in active]

    def passes(self, clock):
        scan = self.scan
        levels = sorted({entry["delayUntilRecursion"] for entry in self.entries if entry.get("delayUntilRecursion")})
        self.level = levels.pop(0) if levels else 0
        self.kind, self.depth, self.texts = "first", scan["depth"], []
        active, lost, carried, overflowed, count = [], [], "", False, 0
        while self.kind and not 0 < scan["max_recursion_steps"] <= count:
            count += 1
            candidates = [e for e in self.entries if e not in active and e not in lost and self.wanted(e, clock)]
            candidates.sort(key=lambda entry: not self.sticky(entry))
            self.groups(candidates, active)
            text = ""
            for entry in candidates:
                if overflowed and not entry.get("ignoreBudget"):
                    continue
                if not self.sticky(entry) and self.dice.random() * 100 >= (
                    entry.get("probability", 100) if entry.get("useProbability") else 100
                ):
                    lost.append(entry)
                    continue
                text += entry["content"] + "\n"
                if not entry.get("ignoreBudget") and tokens(carried) + tokens(text) >= scan["budget_cap"]:
                    overflowed = True
                else:
                    active.append(entry)
            feeders = [entry for entry in candidates if entry not in lost and not entry.get("preventRecursion")]
            too_deep = self.depth > clock or 0 < scan["min_activations_depth_max"] < self.depth
            if scan["recursive"] and not overflowed and (feeders or (self.kind == "widening" and self.texts)):
                self.kind = "recursion"
            elif not overflowed and len(active) < scan["min_activations"] and not too_deep:
                self.kind, self.depth = "widening", self.depth + 1
            elif levels:
                self.kind, self.level = "recursion", levels.pop(0)
            else:
                self.kind = None
            if recursion := "\n".join(entry["content"] for entry in feeders):
                self.texts.append(recursion)
                carried = recursion + "\n" + carried
        return active

    def sticky(self, entry):
        return entry["uid"] in self.holds["sticky"]

    def hits(self, entry, field):
        depth = self.depth if entry.get("scanDepth") is None else entry["scanDepth"]
        parts = self.history[::-1][:depth] + ([] if self.kind == "widening" else self.texts)
        text = "\x01" + "\n\x01".join(parts) if depth > 0 else ""
        case = entry.get("caseSensitive", self.scan["case_sensitive"])
        whole = entry.get("matchWholeWords", self.scan["match_whole_words"])
        return [found(key, text, case, whole) for key in entry.get(field, [])]

    def wanted(self, entry, clock):
        if (
            entry.get("disable")
            or clock < entry.get("delay", 0)
            or self.trigger not in entry.get("triggers", [self.trigger])
        ):
            return False
        if "characterFilter" in entry and is_filtered_out(entry["characterFilter"]):
            return False
        if self.sticky(entry):
            return True
        level = entry.get("delayUntilRecursion")
        if entry["uid"] in self.holds["cooldown"] or (level and (self.kind != "recursion" or level > self.level)):
            return False
        if entry.get("excludeRecursion") and self.kind == "recursion" and self.scan["recursive"]:
            return False
        second = self.hits(entry, "keysecondary") if entry.get("selective") else []
        holds = not second or [any(second), not all(second), not any(second), all(second)][entry["selectiveLogic"]]
        return entry.get("constant") or (any(self.hits(entry, "key")) and holds)

    def score(self, entry):
        second = self.hits(entry, "keysecondary")
        counts = entry["key"] and (entry["selectiveLogic"] == 0 or (entry["selectiveLogic"] == 3 and all(second)))
        return sum(self.hits(entry, "key")) + (sum(second) if counts else 0)

    def groups(self, candidates, active):
        def remove(*members):
            for member in members:
                if candidates:
                    candidates.pop(candidates.index(member) if member in candidates else -1)

        groups = {}
        for entry in candidates:
            for name in filter(None, entry.get("group", "").split(", ")):
                groups.setdefault(name, []).append(entry)
        free = {name: members for name, members in groups.items() if not any(map(self.sticky, members))}
        for name, members in groups.items():
            if name not in free:
                remove(*(member for member in members if not self.sticky(member)))
            remove(*(member for member in members if member["uid"] in self.holds["cooldown"]))
        for members in free.values():
            top = max(map(self.score, members))
            losers = [
                m for m in members if m.get("useGroupScoring", self.scan["use_group_scoring"]) and self.score(m) < top
            ]
            remove(*losers)
            members[:] = [member for member in members if member not in losers]
        for name, members in free.items():
            if any(entry.get("group") == name for entry in active):
                remove(*members)
            else:
                prioritised = sorted((m for m in members if m.get("groupOverride")), key=lambda m: -m["order"])
                winner = (
                    prioritised[0]
                    if prioritised
                    else self.dice.choices(members, [m.get("groupWeight", 100) for m in members])[0]
                )
                remove(*(member for member in members if member is not winner))
