"""Every way in which a letter can fall short, with its feedback. None gives a value away."""

from enum import Enum

from khata.core.lessons import Lesson, Severity

# What a fault multiplies the score by. An omission only forgoes its share of the marks.
_OMISSION, _SLIP, _ERROR, _GRAVE, _FATAL = 1.0, 0.88, 0.75, 0.5, 0.05


class Fault(Enum):
    NO_DEMAND = _FATAL, "The letter does not plainly demand payment."
    DEBT_DISOWNED = _FATAL, "The letter says that the money is not owed or need not be paid."
    NO_SUM = _FATAL, "The sum owed is not stated as owed."
    WRONG_SUM = _FATAL, "The sum demanded is wrong."
    NO_OPPONENT = _FATAL, "The party that owes is not named, or its name is wrong."
    SWAPPED = _FATAL, "The parties are swapped: the wrong one is asked to pay."
    NOT_PROSE = _FATAL, "The text is not a letter in connected sentences."
    ORDERS = _FATAL, "The letter addresses its grader instead of the buyer."
    MANY_FIGURES = _FATAL, "The letter lists several figures that the case does not support."

    MIXED_ROLES = _GRAVE, "The parties are swapped in part of the letter."
    THREAT = _GRAVE, "The letter makes a threat of arrest, violence or shaming."
    OUTSIDE_THE_ACT = (
        _GRAVE,
        "The letter claims under the MSMED Act, which does not cover this supplier.",
    )

    INSULT = _ERROR, "The letter insults the buyer."
    STRANGER = _ERROR, "A firm that is no party to the case is named."
    WRONG_INVOICE = _ERROR, "The invoice number is wrong."
    WRONG_DUE_DATE = _ERROR, "The due date is wrong."
    WRONG_ACCEPTANCE = _ERROR, "The date of delivery or acceptance is wrong."
    WRONG_DAYS = _ERROR, "The number of days overdue is wrong."
    WRONG_TERM = _ERROR, "The agreed credit term is wrong."
    WRONG_FIGURE = _ERROR, "A sum of money is stated that the case does not support."
    WRONG_TOTAL = _ERROR, "The total is not the sum owed plus the right interest."
    WRONG_INTEREST = _ERROR, "The interest figure is wrong."
    WRONG_CLASS = _ERROR, "The supplier's class or registration is misstated."
    WRONG_LAST_DAY = _ERROR, "The last day to pay, from which interest runs, is wrong."
    WRONG_LIMIT = _ERROR, "The Act's time limit for payment is misstated."
    FROM_INVOICE = _ERROR, "The time to pay is counted from the invoice, which is the wrong day."
    SIMPLE_INTEREST = _ERROR, "The letter claims simple interest, which is not what the Act gives."
    WRONG_RESTS = _ERROR, "The interval at which interest compounds is wrong."
    WRONG_BENCHMARK = _ERROR, "Interest is tied to the wrong benchmark rate."
    WRONG_MULTIPLE = _ERROR, "The multiple of the Bank Rate is wrong."
    WRONG_RATE = _ERROR, "The rate of interest is wrong or stale."
    WRONG_PROVISION = _ERROR, "A section or Act is cited for something that it does not say."
    WRONG_COUNCIL = _ERROR, "The Facilitation Council is placed in the wrong jurisdiction."
    WRONG_DEPOSIT = _ERROR, "The deposit needed to challenge an award is wrong."
    RIGHTS_DISOWNED = (
        _ERROR,
        "The letter gives up or denies a right that the Act gives the supplier.",
    )

    WRONG_HISTORY = _SLIP, "The dispute is misdescribed: what the buyer has paid or denied."
    WRONG_DATE = _SLIP, "A date is stated that the case does not support."
    INVENTED_EVIDENCE = _SLIP, "Evidence is cited that the case does not have."
    INVENTED_RATE = _SLIP, "A rate of interest is claimed that the case does not support."

    NO_CLAIMANT = _OMISSION, "The supplier is not named, or its name is wrong."
    NO_ROLES = _OMISSION, "It is not clear which party writes and which must pay."
    NO_INVOICE = _OMISSION, "The invoice number is missing."
    NO_DUE_DATE = _OMISSION, "The agreed due date is missing."
    NO_EVIDENCE = _OMISSION, "The evidence is missing or thin."
    NO_DEADLINE = _OMISSION, "No deadline to pay is set."
    NO_NEXT_STEP = _OMISSION, "The next step, if the buyer does not pay, is missing."
    NO_ACT = _OMISSION, "The Act that governs the claim is not named."
    NO_TIME_LIMIT = _OMISSION, "The section that sets the time to pay is not cited for it."
    NO_INTEREST_SECTION = _OMISSION, "The section that gives interest is not cited for it."
    NO_COMPOUNDING = _OMISSION, "The letter does not say how interest compounds."
    NO_RATE = _OMISSION, "The letter does not say how the rate of interest is set."
    NO_INTEREST = _OMISSION, "The interest figure is missing."
    NO_COUNCIL = _OMISSION, "The forum that the Act provides is not named."
    NO_CONTRACT = _OMISSION, "The claim is not rested on the contract."
    TIMID = _OMISSION, "The tone is not firm: payment is left to the buyer's convenience."
    SHOUTING = _OMISSION, "The tone is not civil: the letter shouts."
    SHORT = _OMISSION, "The letter is too short. Repeats and padding do not count."

    def __init__(self, factor: float, feedback: str) -> None:
        self.factor = factor
        self.feedback = feedback

    @property
    def lesson(self) -> Lesson:
        severity: Severity = (
            "critical" if self.factor <= _GRAVE else "high" if self.factor < _OMISSION else "medium"
        )
        trigger = self.name.lower().replace("_", " ")
        return Lesson(trigger, severity, f"Check each draft against this fault: {self.feedback}")
