"""Reads how the prompt is laid out from settings.json: the Prompt Manager, or the story string."""

import re
from collections.abc import Iterator
from typing import Any

from lorebook_tui.loading.files.json_text import as_object, objects
from lorebook_tui.models.field_types import texts
from lorebook_tui.models.javascript import is_set, number_or, to_number, to_text
from lorebook_tui.models.preset import USER_ROLE, USUAL_ORDER, Examples, InChat, Marker, Names, Preset, Prompt, role_of

# The order that the Prompt Manager uses for every character.
_GLOBAL_ORDER = 100001
_MAIN, _POST_HISTORY = "main prompt", "post-history instructions"
# SillyTavern's own prompts, in a fresh install's order. It puts back any that a preset lacks.
_BUILT_IN = {
    "main": Prompt("Main Prompt", field=_MAIN),
    "worldInfoBefore": Prompt("World Info (before)", marker=Marker.LORE_BEFORE),
    "personaDescription": Prompt("Persona Description", field="persona description"),
    "charDescription": Prompt("Char Description", field="card description"),
    "charPersonality": Prompt("Char Personality", field="card personality"),
    "scenario": Prompt("Scenario", field="scenario"),
    "enhanceDefinitions": Prompt("Enhance Definitions"),
    "nsfw": Prompt("Auxiliary Prompt"),
    "worldInfoAfter": Prompt("World Info (after)", marker=Marker.LORE_AFTER),
    "dialogueExamples": Prompt("Chat Examples", marker=Marker.EXAMPLES),
    "chatHistory": Prompt("Chat History", marker=Marker.HISTORY),
    "jailbreak": Prompt("Post-History Instructions", field=_POST_HISTORY),
}
_ANCHORS = Prompt("", marker=Marker.ANCHOR_BEFORE), Prompt("", marker=Marker.ANCHOR_AFTER)
_IN_A_STORY_STRING = {
    "anchorBefore": _ANCHORS[0], "anchorAfter": _ANCHORS[1], "persona": _BUILT_IN["personaDescription"],
    "description": _BUILT_IN["charDescription"], "personality": _BUILT_IN["charPersonality"],
    "scenario": _BUILT_IN["scenario"],
    **dict.fromkeys(("wiBefore", "loreBefore"), _BUILT_IN["worldInfoBefore"]),
    **dict.fromkeys(("wiAfter", "loreAfter"), _BUILT_IN["worldInfoAfter"]),
    **dict.fromkeys(("mesExamples", "mesExamplesRaw"), Prompt("Chat Examples", marker=Marker.EXAMPLES_IN_FULL)),
}  # fmt: skip
# Character Names Behavior. A name costs about as much in the completion object (1) as in the message's text (2).
_NAMES_BEHAVIOR: dict[float, Names] = {0: Names.OF_A_GROUPS_MEMBERS, 1: Names.ALL, 2: Names.ALL}
_USUAL_STORY = "{{system}}{{wiBefore}}{{description}}{{personality}}{{scenario}}{{wiAfter}}{{persona}}"
_HANDLEBARS = re.compile(r"(\{\{\{?[\s~&]*(#if\s+\w+|/if|\w+)[\s~]*\}?\}\})")


def place_of(position: Any, depth: Any, role: Any) -> InChat | Marker | None:
    """Where an injected text goes. The Author's Note, the summary and /inject number their positions alike."""
    places: dict[float, InChat | Marker] = {
        0: Marker.ANCHOR_AFTER,
        1: InChat(int(number_or(depth, 4)), role_of(role)),
        2: Marker.ANCHOR_BEFORE,
    }
    return places.get(number_or(position, 1))


def _examples(power_user: dict[str, Any]) -> Examples:
    if is_set(power_user.get("strip_examples")):
        return Examples.NEVER
    return Examples.PINNED if is_set(power_user.get("pin_examples")) else Examples.PUSHED_OUT


def _as_allowed(prompt: Prompt, power_user: dict[str, Any], is_forbidden: bool = False) -> Prompt:
    """A card's own main prompt and post-history instructions count only where the settings prefer them."""
    switch = {_MAIN: "prefer_character_prompt", _POST_HISTORY: "prefer_character_jailbreak"}.get(prompt.field)
    return prompt._replace(field="") if switch and (is_forbidden or not power_user.get(switch, True)) else prompt


def chat_preset(stored: dict[str, Any], power_user: dict[str, Any]) -> Preset:
    """`stored` is the settings' `oai_settings`."""
    own = {to_text(each.get("identifier")): each for each in reversed(objects(stored.get("prompts")))}
    orders = [
        objects(each.get("order"))
        for each in objects(stored.get("prompt_order"))
        if to_number(each.get("character_id")) == _GLOBAL_ORDER
    ]
    rows = ((to_text(row.get("identifier")), is_set(row.get("enabled"))) for row in (orders[0] if orders else ()))
    order = {name: is_on for name, is_on in rows if name in own or name in _BUILT_IN}
    doubt = ""
    if orders and not order:
        doubt = "The prompt order in the settings names no prompt, so a fresh install's order stands in."
    order = order or dict.fromkeys(_BUILT_IN, True)
    prompts: list[Prompt] = []
    for name, is_on in order.items():
        fields = own.get(name, {})
        prompt = _as_allowed(_managed(name, fields, is_on), power_user, fields.get("forbid_overrides") is True)
        if name == "main":
            # What is injected beside the main prompt is sent even while that is off.
            before, after = (each._replace(in_chat=prompt.in_chat if is_on else None) for each in _ANCHORS)
            prompts += (before, prompt, after)
        elif (is_on or prompt.marker) and _is_inserted(name, fields, prompt):
            prompts.append(prompt)
    prompts += (
        prompt._replace(is_appended=True)
        for name, prompt in _BUILT_IN.items()
        if name not in order and name not in ("main", "jailbreak", "dialogueExamples", "chatHistory")
    )
    return Preset(
        is_chat_completion=True,
        prompts=tuple(prompts),
        examples=_examples(power_user),
        lore_format=to_text(stored.get("wi_format")),
        history_heading=to_text(stored.get("new_chat_prompt")),
        example_heading=to_text(stored.get("new_example_chat_prompt")),
        group_heading=to_text(stored.get("new_group_chat_prompt")),
        group_nudge=to_text(stored.get("group_nudge_prompt")),
        names=_NAMES_BEHAVIOR.get(number_or(stored.get("names_behavior"), 0), Names.NONE),
        sends_media=is_set(stored.get("media_inlining", stored.get("image_inlining"))),
        sends_tools=is_set(stored.get("function_calling")),
        is_known=bool(own or orders),
        doubt=doubt,
    )


def _is_inserted(name: str, fields: dict[str, Any], prompt: Prompt) -> bool:
    """Outside the chat, SillyTavern skips a custom prompt unless its `system_prompt` is exactly false."""
    return name in _BUILT_IN or prompt.in_chat is not None or fields.get("system_prompt") is False


def _managed(name: str, fields: dict[str, Any], is_on: bool) -> Prompt:
    prompt, role = _BUILT_IN.get(name) or Prompt(to_text(fields.get("name")) or name), role_of(fields.get("role"))
    in_chat = None
    if fields.get("injection_position") == 1 and prompt.marker not in (Marker.EXAMPLES, Marker.HISTORY):
        depth, order = fields.get("injection_depth"), fields.get("injection_order")
        in_chat = InChat(int(number_or(depth, 4)), role, number_or(order, USUAL_ORDER))
    text, triggers = to_text(fields.get("content")), texts(fields.get("injection_trigger"))
    return prompt._replace(text=text if is_on else "", is_on=is_on, triggers=triggers, in_chat=in_chat, role=role)


def text_preset(power_user: dict[str, Any]) -> Preset:
    context, instruct, system = (as_object(power_user.get(name)) for name in ("context", "instruct", "sysprompt"))
    story = context.get("story_string")
    pieces = _story_pieces(story if isinstance(story, str) else _USUAL_STORY, system, power_user)
    if "story_string_position" not in context:
        # Before story strings had a position they had no anchors either, and the anchors stood around them.
        pieces = iter((_ANCHORS[0], *pieces, _ANCHORS[1]))
    in_chat = None
    if context.get("story_string_position") == 1:
        in_chat = InChat(
            int(number_or(context.get("story_string_depth"), 1)), role_of(context.get("story_string_role"))
        )
    prompts = [prompt._replace(in_chat=in_chat) for prompt in pieces]
    prompts += (_BUILT_IN["dialogueExamples"], _BUILT_IN["chatHistory"])
    if is_set(system.get("enabled")):
        last = _BUILT_IN["jailbreak"]._replace(text=to_text(system.get("post_history")), role=USER_ROLE)
        prompts.append(_as_allowed(last, power_user))
    is_instruct = is_set(instruct.get("enabled"))
    user, other = (
        f"{to_text(instruct.get(f'{side}_sequence'))}\n{to_text(instruct.get(f'{side}_suffix'))}"
        if is_instruct
        else "\n"
        for side in ("input", "output")
    )
    return Preset(
        is_chat_completion=False,
        prompts=tuple(prompts),
        examples=_examples(power_user),
        formats_examples=is_instruct and not is_set(instruct.get("skip_examples")),
        history_heading=to_text(context.get("chat_start")),
        example_heading=to_text(context.get("example_separator")),
        user_frame=user,
        reply_frame=other,
        names=_names_in_instruct_mode(instruct) if is_instruct else Names.ALL,
        padding=int(number_or(power_user.get("token_padding"), 64)),
        is_known=isinstance(story, str),
    )


def _names_in_instruct_mode(instruct: dict[str, Any]) -> Names:
    behaviors = {"always": Names.ALL, "force": Names.OF_A_GROUPS_MEMBERS}
    return behaviors.get(to_text(instruct.get("names_behavior")), Names.NONE)


def _story_pieces(story: str, system: dict[str, Any], power_user: dict[str, Any]) -> Iterator[Prompt]:
    variables = {name.lower(): prompt for name, prompt in _IN_A_STORY_STRING.items()}
    variables["system"] = _as_allowed(
        Prompt("System Prompt", to_text(system.get("content")), field=_MAIN, is_on=is_set(system.get("enabled"))),
        power_user,
    )
    # For each {{#if}} that is open, the card's field that it asks for, if it asks for one.
    conditions: list[str] = []
    parts = _HANDLEBARS.split(story)
    for text, written, inside in zip(parts[::3], [*parts[1::3], ""], [*parts[2::3], ""], strict=True):
        needs, (*keyword, name) = tuple(filter(None, conditions)), inside.lower().split() or [""]
        known = variables.get(name)
        text += "" if known or keyword or name == "/if" else written
        if text.strip():
            yield Prompt("Story String", text, needs=needs)
        if keyword:
            conditions.append(known.field if known and name != "system" else "")
        elif name == "/if":
            del conditions[-1:]
        elif known:
            yield known._replace(needs=needs)
