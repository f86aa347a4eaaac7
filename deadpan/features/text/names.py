"""Keeping people's names from changing a score.

A model of whole words is never taught a proper noun, so it passes over all names alike. A
pretrained model already knows them, so it reads one name in place of any common first name.
"""

import re
from collections import Counter
from collections.abc import Iterable

_STAND_IN = "Alex"
# Names that are also everyday words, such as Will and Grace, are left out.
_FIRST_NAMES = """
    Aaron Abdul Abdullah Abigail Adam Aditya Adrian Ahmad Ahmed Aisha Akira Alan Albert Alejandro
    Alexander Alexei Ali Alice Alicia Allison Amanda Amber Amina Amir Amit Amy Ana Andre Andrea
    Andrew Andy Angela Anil Anjali Ann Anna Anne Anthony Antonio Arjun Arthur Ashley Barbara Becky
    Ben Benjamin Beth Betty Bob Boris Brad Brandon Brenda Brett Brian Brittany Bruce Carl Carlos
    Carmen Carol Caroline Catherine Chad Charles Charlie Charlotte Chen Chinedu Chloe Chris
    Christina Christopher Claire Cody Colin Connor Craig Dan Daniel Danny Darnell Darren Dave David
    Deborah Deepak Dennis Derek Deshawn Diana Diane Diego Dmitri Donald Donna Doug Dylan Ebony Ed
    Eduardo Edward Elena Elizabeth Ellen Emeka Emily Emma Eric Ethan Eva Fatima Fernando Fiona
    Francisco Fred Gabriel Gary Geoffrey George Giovanni Graham Greg Hamza Hannah Hans Harry Hassan
    Heather Helen Henry Hiroshi Hussein Ian Ibrahim Igor Imani Imran Irina Isaac Isabella Ivan Jack
    Jacob Jake Jamal James Jamie Jane Janet Jason Javier Jeff Jennifer Jenny Jeremy Jermaine Jerry
    Jessica Jill Jim Jimmy Jin Joe John Jonathan Jorge Jose Joseph Josh Joshua Juan Julia Julie
    Justin Kareem Karen Karim Kate Katie Keisha Keith Kelly Ken Kenji Kevin Khalid Kim Kofi Kwame
    Kyle Lakisha Lamar Larry Latoya Laura Lauren Layla Leah Leo Leroy Li Liam Linda Lisa Lucas Lucy
    Luis Luke Malik Manuel Marco Marcus Margaret Maria Mario Martin Mary Maryam Matt Matthew Megan
    Mehmet Mei Melissa Michael Michelle Miguel Mike Ming Miriam Mohamed Mohammad Mohammed Molly
    Moshe Muhammad Mustafa Nadia Nancy Natalie Natasha Nathan Neha Neil Ngozi Nicholas Nick Nicole
    Noah Olga Oliver Olivia Omar Oscar Pablo Patricia Patrick Paul Pedro Pete Peter Phil Pierre
    Pooja Priya Rachel Rahul Raj Rajesh Rasheed Ravi Rebecca Ricardo Richard Rick Robert Roberto
    Roger Ron Rosa Ruth Ryan Sakura Sally Sam Samantha Samir Samuel Sandra Sanjay Sara Sarah Scott
    Sean Sergei Shanice Sharon Shlomo Simon Sofia Sophie Stephanie Stephen Steve Steven Sunil Susan
    Svetlana Tamika Tanisha Tariq Ted Terrell Thomas Tiffany Tim Todd Tom Tommy Tony Travis Tremayne
    Trevor Tyler Tyrone Victor Victoria Vijay Vladimir Walter Wei Wendy William Xavier Yasmin Yuki
    Yusuf Zach Zainab Zoe
    """
_IS_FIRST_NAME = frozenset(_FIRST_NAMES.split())
_CAPITALISED = re.compile(r"\b[A-Z][a-z]+(?:[A-Z][a-z]+)?\b")
_IN_MID_SENTENCE = re.compile(r"(?<=[a-z,] )[A-Za-z][A-Za-z]*[a-z](?:'s)?\b")
_CAPITALISED_SHARE = 0.6


def with_one_name(text: str) -> str:
    """Put the same name in place of each common first name."""
    return _CAPITALISED.sub(
        lambda word: _STAND_IN if word[0].capitalize() in _IS_FIRST_NAME else word[0], text
    )


def proper_nouns(texts: Iterable[str]) -> set[str]:
    """The common first names, and the words that `texts` mostly capitalise, all in lower case."""
    capitalised: Counter[str] = Counter()
    everywhere: Counter[str] = Counter()
    for text in texts:
        if not text.islower():  # Its author, or its data set, capitalises nothing.
            words = _IN_MID_SENTENCE.findall(text)
            everywhere.update(word.lower() for word in words)
            capitalised.update(word.lower() for word in words if word[0].isupper())
    found = {w for w, count in capitalised.items() if count > _CAPITALISED_SHARE * everywhere[w]}
    return found | {name.lower() + ending for name in _IS_FIRST_NAME for ending in ("", "'s")}
