import pytest
from hypothesis import given
from hypothesis import strategies as st

from stepgraph.graph.durations import estimate, parse_minutes


@pytest.mark.parametrize(
    ("text", "work", "waiting"),
    [
        ("Bake for 20-25 minutes", 0, 25),
        ("Bake at 350°F for 20 to 25 mins.", 0, 25),
        ("Simmer for 1 hour and 30 minutes", 0, 90),
        ("Roast for 45 minutes to 1 hour", 0, 60),
        ("Roast for 1-1/2 hours", 0, 90),
        ("Roast for 1 to 1 1/2 hours", 0, 90),
        ("Chill for 1½ hours", 0, 90),
        ("Let it dry for an hour and a half", 0, 90),
        ("Soak for half an hour", 0, 30),
        ("Leave it for 1h30", 0, 90),
        ("Steep for forty-five seconds", 0, 0.75),
        ("Let the glue cure for 2 days", 0, 2880),
        ("Wait 2,5 hours", 0, 150),
        ("Chill for at least 2 hours or up to 2 days", 0, 120),
        ("Knead for 10 minutes, then let it rise for 1 hour", 10, 60),
        ("Knead for 10 minutes. Rest for 5 more minutes.", 10, 5),
        ("Fry for 3 minutes on each side", 6, 0),
        ("Simmer for 5 minutes, stirring constantly", 5, 0),
        ("Bake for 30 minutes, turning every 10 minutes and uncovering for the last 5 minutes", 0, 30),
        ("Bake, stirring once, until golden, about 30 minutes", 0, 30),
        ("Bring to a boil and cook the pasta for 9 minutes", 9, 0),
        ("Bake until golden brown, some 20 minutes", 0, 20),
        ("Leave to cook for 15 minutes", 0, 15),
        ("Cook 1-2 min. per side", 4, 0),
        ("After 10 minutes, drain the pasta", 0, 10),
        ("Press into the tin. Put in the fridge for 1 hour", 0, 60),
        ("Mix, then return to the freezer for a further 2 hours", 0, 120),
        ("Cook in the oven for 20 minutes", 0, 20),
        ("Take it from the oven and stir for 2 minutes", 2, 0),
        ("Brown the beef in a Dutch oven for 8 minutes", 8, 0),
        ("Cook on high for 3-4 hours or low for 6-7 hours", 0, 420),
        ("Cover and cook for 12 minutes", 0, 12),
        ("Cook for 40 minutes, stirring constantly", 40, 0),
        ("Chill the brown butter dough for 45 minutes", 0, 45),
        ("Let it sit for approx. 1 hr.", 0, 60),
        ("Chill for 6 hours. The base can be chilled up to 10 days.", 0, 360),
        ("Store in the fridge for at least 2 weeks", 0, 20160),
        ("Keep it in the fridge for 2 days before slicing", 0, 2880),
        ("Reheat leftovers in the oven for 10 minutes", 0, 10),
        ("Bake for 20 minutes or until set (I like it firm, so I give it 25 minutes)", 0, 20),
        ("Freeze for 5 hours. (Some freezers may need 24 hours.)", 0, 300),
        ("Fry for 5 minutes, then simmer (this may take 20 minutes)", 5, 20),
        ("Bake until set (my oven takes 25 minutes)", 0, 25),
    ],
)
def test_durations_in_the_text(text, work, waiting):
    assert estimate(text) == (work, waiting, "text")


@pytest.mark.parametrize(
    "text",
    [
        "Add a second coat",
        "Cut 5 m of rope and 2 d rings",
        "Add 2 cups of minute rice",
        "Drive at 50 miles an hour",
        "Water it twice a day",
        "Store it for up to 3 days",
        "You can make it 2 days ahead",
        "They keep well in a tin for about 1 week, and in the freezer for about 3 weeks",
        "Scones are best fresh but keep, well wrapped, for 2 days",
        "Store in an airtight container for 5 days",
        "Leftovers are fine in the fridge for 3-4 days",
        "Serve now, or put in a low oven for up to 1 hour to keep warm",
        "Line a shell that has been chilled for at least 2 hours",
        "Dry the plates with a towel",
        "Line a baking tray",
        "Stand the tree upright",
        "Leave the store",
        "Let your manager know",
    ],
)
def test_what_is_no_duration_gives_a_guess(text):
    assert estimate(text) == (3, 0, "guess")


def test_vague_times_and_bare_waits_are_guesses():
    assert estimate("Marinate overnight") == (0, 480, "guess")
    assert estimate("Stir for a few minutes") == (3, 0, "guess")
    assert estimate("Heat the oven to 180C") == estimate("Preheat the oven") == (0, 15, "guess")
    assert estimate("Let the paint dry") == (0, 15, "guess")


def test_the_user_overrules_the_text():
    assert estimate("Let the paint dry", 60) == (0, 60, "given")
    assert estimate("Mix, then bake for 20 minutes", 30) == (10, 20, "given")
    assert estimate("Bake for 20 minutes", waiting=False) == (20, 0, "text")
    assert estimate("Run the test", 5, waiting=True) == (0, 5, "given")


@pytest.mark.parametrize(
    ("text", "minutes"),
    [("1h30m", 90), ("90 s", 1.5), ("P0Y0M1DT0H0M30.000S", 1440.5), ("~5 min", 5), ("P1M", None), ("-5 min", None)],
)
def test_a_duration_by_itself(text, minutes):
    assert parse_minutes(text) == minutes


@given(st.lists(st.sampled_from([*"10/.,- ½²٣ap", "min", "h", " hours", "PT", "a few ", "bake ", " or ", "overnight"])))
def test_any_text_gives_a_duration(pieces):
    assert min(estimate("".join(pieces))[:2]) >= 0
    assert (parse_minutes("".join(pieces)) or 0) >= 0
