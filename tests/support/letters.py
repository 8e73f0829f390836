"""A sound letter for `natural` seed 0 of the dispute environment, with parts to replace."""

PARTS = {
    "debt": "The sum of Rs. 5,00,000, due on 16 August 2025, is unpaid.",
    "law": (
        "Section 15 of the MSMED Act 2006 sets the time to pay. Section 16 gives compound interest,"
        " with monthly rests, at three times the Bank Rate."
    ),
    "interest": "The interest is Rs. 47,228.01.",
    "demand": "Please pay the total within 15 days.",
    "next_step": "If you do not, we will go to the Facilitation Council under section 18.",
    "extra": "",
}
_FRAME = """\
To: Orion Pumps Ltd

Dear Sir,

We supplied castings to you under invoice KC/25-26/0412, and your stores took them in without any \
complaint. We hold your purchase order and the signed delivery challan, and we can send copies of \
both to your accounts team on request.

{debt}

{law}

{interest}

{demand}

{next_step}

{extra}

We are a small business, and a delay of this length makes it hard for us to meet wages. We value \
your custom and hope that the matter can be closed between us. Our accounts team is ready to \
answer any question about the figures above.

Yours faithfully,
For Kaveri Castings Private Limited"""


def letter(**parts):
    return _FRAME.format_map(PARTS | parts)
