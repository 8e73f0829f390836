"""Names for people, firms and places. They are drawn apart from everything that is graded."""

from collections.abc import Sequence

REGIONS = (
    "Pune", "Jaipur", "Surat", "Indore", "Kochi", "Patna", "Nagpur", "Lucknow", "Ludhiana",
    "Madurai", "Guwahati", "Mysuru",
)  # fmt: skip
BRANDS = (
    "Kaveri", "Lotus", "Sunrise", "Ganga", "Royal", "Metro", "Star", "Ashoka", "Pearl", "Everest",
    "Sagar", "Deccan", "Malabar", "Neem", "Amber", "Konkan", "Jyoti", "Apex", "Coral", "Tulsi",
)  # fmt: skip
GIVEN_NAMES = (
    "Aarav", "Aisha", "Anil", "Anjali", "Arjun", "Bhavna", "Deepa", "Farhan", "Gita", "Gurpreet",
    "Harish", "Imran", "Jaya", "Joseph", "Kavya", "Kiran", "Lakshmi", "Manoj", "Mary", "Meera",
    "Nasreen", "Nikhil", "Pooja", "Priya", "Rahul", "Ravi", "Rekha", "Salim", "Simran", "Suresh",
    "Tenzin", "Usha", "Vikram", "Zoya",
)  # fmt: skip
SURNAMES = (
    "Ansari", "Banerjee", "Bora", "Chauhan", "Das", "Desai", "Fernandes", "Gill", "Gowda", "Gupta",
    "Iyer", "Jadhav", "Joshi", "Khan", "Kumar", "Mehta", "Menon", "Murmu", "Naidu", "Nair", "Patel",
    "Pillai", "Rao", "Reddy", "Shah", "Sharma", "Sheikh", "Singh", "Thomas", "Yadav",
)  # fmt: skip


def choose(names: Sequence[str], draw: float) -> str:
    return names[int(draw * len(names))]
