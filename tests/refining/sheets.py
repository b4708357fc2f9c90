"""Candidates for a scripted model to say."""

ENGLISH = (
    "Overview",
    "Requirements",
    "Prohibitions and limits",
    "Inferred additions (deletable)",
    "Unspecified",
)
CHINESE = ("需求概述", "具体要求", "禁止与边界", "推断补充（可删）", "未指定（建议你补充）")


def sheet(requirements=(), prohibitions=(), inferred=(), unspecified=(), *, overview="", headings=ENGLISH):
    lists = (
        "\n".join(f"- {line}" for line in lines)
        for lines in (requirements, prohibitions, inferred, unspecified)
    )
    return "\n\n".join(
        f"## {heading}\n{body}".strip() for heading, body in zip(headings, (overview, *lists), strict=True)
    )


DRAFT = "never deploy after 16:00 on Fridays; retry 3 times"
GUESSES = ("Inferred: Announce each deploy.", "Inferred: Log every retry.")
QUESTION = "Time zone: it decides when 16:00 is."
FAITHFUL = sheet(
    ["Retry 3 times."],
    ["Never deploy after 16:00 on Fridays."],
    GUESSES,
    [QUESTION],
    overview="Rules for deploys.",
)
CARELESS = sheet(["Avoid late deploys where practical."], overview="Rules for deploys.")
