// What the page offers to try. The first is filled in when it opens.
export const EXAMPLES = [
  {
    name: "Dinner, side by side",
    goal: "Cook spaghetti with tomato sauce",
    job: "ordered",
    steps: [
      "Bring a large pot of salted water to the boil, about 10 minutes",
      "Cook the spaghetti in the boiling water for 9 minutes",
      "Drain the spaghetti",
      "Chop the onion and the garlic",
      "Fry the onion and garlic in olive oil for 5 minutes",
      "Add the tomatoes to the pan and simmer the sauce for 15 minutes",
      "Grate the parmesan",
      "Toss the spaghetti with the sauce",
      "Serve the spaghetti with the parmesan on top",
    ],
  },
  {
    name: "Pick from a pool",
    goal: "Paint a bedroom wall",
    job: "pool",
    steps: [
      "Roll the first coat of paint onto the wall",
      "Whisk the eggs with the sugar",
      "Cover the floor with a drop cloth",
      "Pump up the bicycle tyres",
      "Put painter's tape along the edges of the wall",
      "Let the paint dry for 4 hours",
      "Stir the paint and pour it into a tray",
      "Water the tomato seedlings",
      "Peel off the painter's tape once the paint is dry",
      "Back up the files on your laptop",
    ],
  },
];
