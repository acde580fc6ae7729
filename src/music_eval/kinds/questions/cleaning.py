"""Getting from a raw reply to the words that answer. Every pattern here takes linear time."""

from __future__ import annotations

import re
import unicodedata

_PLAIN_SIGNS = str.maketrans(
    {
        **dict.fromkeys("‐‑‒–—―−", "-"),
        **dict.fromkeys("‘’", "'"),
        **dict.fromkeys("“”", '"'),
        **dict.fromkeys("⟶➔➜⇒", "→"),
        "。": ".",
        "〜": "~",
    }
)
_THOUGHT_END = re.compile(r"</(?:think|thinking|reasoning|thought)>", re.IGNORECASE)
_THOUGHT_START = re.compile(r"<(?:think|thinking|reasoning|thought)>", re.IGNORECASE)
_NEW_QUESTION = re.compile(r"\bQuestion ?\d{0,3}:")
_WRAPPED_ANSWER = re.compile(
    r"\\boxed\{([^{}]{0,500})\}"
    r"|<answer>((?:[^<]|<(?![/|]|answer>)){0,2000})(?:</answer>)?"
    r"|[\"'](?:final_)?(?:answer|choice|option)[\"']\s{0,9}:\s{0,9}(?:\"([^\"]{0,2000})\"|"
    r"'([^']{0,2000})'|\[([^\[\]]{0,2000})\])",
    re.IGNORECASE,
)
_TEX_TEXT = re.compile(r"\\(?:text|textbf|mathrm|mathbf)\{([^{}]{0,500})\}")
_MARKUP = re.compile(
    r"```\w{0,9}|[*`$]|\\[()\[\]]|<\|[\w ]{1,30}\|>|</s>|(?<!\w)_{1,2}|_{1,2}(?!\w)|^#{1,6} "
    r"|(?i:</?(?:response|output|final_answer|conclusion)>)",
    re.MULTILINE,
)
_MARKUP_SIGN = re.compile(r"[`*$\\<_#{\"']")
_ODD_SPACE = re.compile(r"[^\S\n]{2,}|[^\S\n ]")
REFUSAL = re.compile(
    r"\b(?=[acdhinu])"  # rules out most positions at once
    r"(?:I(?: am|'m)? (?:really )?(?:can ?not|can't|unable|not able|not sure|do not know|"
    r"don't know|(?:do not|don't) have)"
    r"|as an? (?:AI|language model|text)|(?:impossible|not possible|hard|difficult|"
    r"unable) to (?:say|tell|determine|answer|identify)"
    r"|cannot be determined|not enough information|none of (?:the|these|them)|"
    r"all of (?:the above|these|them))\b",
    re.IGNORECASE,
)


def is_refusal(text: str) -> bool:
    """Return whether a reply declines, and does not go on to answer all the same."""
    return bool(REFUSAL.search(text)) and not re.search(r"(?i)\b(?:but|however)\b", text)


def plain_signs(text: str) -> str:
    """Return NFKC text with one kind of dash, quote and arrow."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).translate(_PLAIN_SIGNS)
    return re.sub(r"-{1,2}>|=>", "→", text) if ">" in text else text


def _without_echo(reply: str, question: str) -> str:
    """Drop an echo of the prompt, and any further question that the model makes up."""
    question = question.strip()
    before, found, after = reply.partition(question) if len(question) > 10 else (reply, "", "")
    if found:
        is_prompt = before.rstrip().endswith("Question:") and not _answers_first(before)
        reply = after if is_prompt else before + after
    if "Question" not in reply:
        return reply
    invented = _NEW_QUESTION.search(reply, len(reply) - len(reply.lstrip()) + (not found))
    return reply[: invented.start()] if invented and reply[: invented.start()].strip() else reply


def _answers_first(before: str) -> bool:
    return not before.lstrip().startswith(("Question:", "system", "user", "<|"))


def answering_text(reply: str, question: str) -> str:
    """Return a reply without thoughts, echoes or markup. A wrapped answer becomes a stated one."""
    text = _THOUGHT_START.split(_THOUGHT_END.split(reply)[-1])[0] if "<" in reply else reply
    text = _without_echo(text, question)
    text = re.sub(r"\\{1,2}n(?![a-z])", "\n", text) if "\\" in text else text
    if _MARKUP_SIGN.search(text):  # most replies have none, and the patterns are slow
        text = _WRAPPED_ANSWER.sub(
            lambda m: f"\nAnswer: {m[m.lastindex or 0]}\n\n", _TEX_TEXT.sub(r"\1", text)
        )
        text = _MARKUP.sub("", text)
    is_plain = text.isprintable() and "  " not in text
    return (text if is_plain else _ODD_SPACE.sub(" ", text)).strip()
