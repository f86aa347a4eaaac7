"""`python -m experiments.pile_ons DATA`: how often real threads, and invented pile-ons, raise one.

Most rows of `stream/train` have no time or author. So each thread is taken to be written within
the hour, in the file's order, and a comment with no author to be by someone new. Both make false
alarms likelier than in a live stream. The settings were chosen on the first half of the threads
and of the jabs.
"""

import random
import sys
import zlib
from collections import defaultdict
from pathlib import Path
from statistics import mean

import deadpan
from deadpan.messages.parsing import parse_comment
from deadpan.scoring.pile_ons import PROBABLY, find_pile_on
from deadpan.worker.files.comments import read_parsed
from experiments.tables import print_table

# Invented, as replies to someone's bad news.
JABS = """\
Oh no, what a tragedy. However will you cope?
Wow, thanks for sharing, we all really needed to know that.
Yeah, because posting about it here will definitely fix everything.
Truly the hardest life anyone has ever lived.
Sure, it's everyone's fault but yours.
Great job, you really handled that like an adult.
I'm sure the whole world is weeping for you right now.
Oh good, another one of these posts. Just what this place was missing.
Because obviously nobody else has ever had a bad day.
So brave of you to tell strangers on the internet.
Well, that plan worked out brilliantly, didn't it?
Poor you. Shall we hold a parade?
Right, and I suppose you did nothing wrong at all.
What a shock. Who could possibly have seen that coming?
Thank goodness you told us, I was losing sleep over it.
Yes, ignoring every warning was clearly the smart move.
Clearly you are the real victim here.
Oh sure, a few upvotes will bring him right back.
Congratulations on discovering that life is unfair.
Wow, you must be so much fun at parties.
Let me just drop everything and feel sorry for you.
Yeah, that's totally how grief works.
Nothing says heartbroken like a karma farm.
Good thing you waited so long, that always helps.
Oh wow, a sad story on the internet. How original.
Because whining has such a great track record.
I bet your family is just thrilled that you posted this.
Ah yes, the famous cure for sadness: asking a forum.
Sure, blame the vet, that will definitely make it better.
What a genius idea. No way that could go wrong.
Thanks, my day was going far too well before this.
Yeah, you're obviously the first person to ever lose a pet.
How dare the universe inconvenience you personally.
Oh, I'm sure it was all just bad luck again.
Wow, such a deep insight. You should write a book.
Right, because we're all trained therapists here.
Keep it up, it's clearly working so well for you.
Well done, parent of the year right here.
Oh great, more drama. Exactly what we needed.
Yes, please, tell us more about how hard your life is.
Obviously the rules shouldn't apply to someone as special as you.
Gee, if only someone had told you that a hundred times.
Sure, and I'm the queen of England.
Yeah, I'm sure he would be so proud of this post.
Must be terrible having such enormous problems.
Oh, brilliant. Crying about it should sort it out.
Totally believable, and not made up at all.
Because that's definitely what a reasonable person would do.
""".splitlines()
FEWEST_COMMENTS, JABS_IN_A_PILE_ON, AMONG = 20, 8, 12


def raises(thread, share, start=0):
    ends = (n + 1 for n, (_, chance) in enumerate(thread) if chance >= PROBABLY and n >= start)
    return any(find_pile_on(thread[:end], share) for end in ends)


def scored_threads(data, detector):
    """By thread: its subreddit's mean probability, and each comment's author and probability."""
    comments = [
        c for c in read_parsed(data / "stream/train.ndjson.xz", parse_comment) if not c.textless
    ]
    threads, chances = defaultdict(list), defaultdict(list)
    for batch in detector.score_batches(comments):
        for verdict, _ in batch:
            chance = 1.0 if verdict.marker else verdict.probability
            chances[verdict.subreddit].append(chance)
            threads[verdict.link_id, verdict.subreddit].append(
                (verdict.author or verdict.comment_id, chance)
            )
    shares = {name: mean(own) for name, own in chances.items()}
    return {
        name: (shares[place], own)
        for (name, place), own in threads.items()
        if name and len(own) >= FEWEST_COMMENTS
    }


def measure(threads, jabs):
    """Into each thread go eight jabs, shuffled among twelve of its comments in a row."""
    chance, found = random.Random(0), 0
    for share, thread in threads:
        start = chance.randrange(len(thread) - AMONG)
        drawn = list(enumerate(chance.sample(jabs, JABS_IN_A_PILE_ON)))
        mixed = thread[start : start + AMONG] + drawn
        chance.shuffle(mixed)
        found += raises(thread[:start] + mixed, share, start)
    alarms = sum(raises(thread, share) for share, thread in threads)
    return [
        f"{len(threads):,}",
        f"{alarms} ({alarms / len(threads):.2%})",
        f"{found / len(threads):.0%}",
    ]


if __name__ == "__main__":
    detector = deadpan.load(threshold=1)
    threads = scored_threads(Path(sys.argv[1]), detector)
    jabs = [verdict.probability for verdict in detector.score(JABS)]
    rows = []
    for half, name in enumerate(["Chosen on", "Held out"]):
        own = [thread for key, thread in threads.items() if zlib.crc32(key.encode()) % 2 == half]
        rows.append([name, *measure(own, jabs[half::2])])
    print_table("Pile-ons", ["", "Real threads", "That raise one", "Invented ones found"], rows)
