# `auto` and `card` in Gymnasium's own environments, with every simulator step counted.
# About 30 minutes on two cores. LunarLander needs Box2D: pip install "gymnasium[box2d]".
output: results/gymnasium
seed: 0

experiments:
  cartpole:
    source:
      gymnasium: CartPole-v1
      columns: [position, speed, angle, spin]
      actions: [left, right]
    samples: {steps: 5000}
    runs: 5
    methods:
      auto: {learner: auto, budget: 20000}
      card: {learner: card, budget: 40000, max_features: 4}

  mountaincar:
    source:
      gymnasium: MountainCar-v0
      columns: [position, speed]
      actions: [left, coast, right]
    samples: {steps: 10000}
    runs: 5
    methods:
      auto: {learner: auto, budget: 40000}
      card: {learner: card, budget: 60000}

  acrobot:
    source:
      gymnasium: Acrobot-v1
      columns: [cos_1, sin_1, cos_2, sin_2, spin_1, spin_2]
      actions: [back, rest, forth]
    samples: {steps: 10000}
    runs: 5
    methods:
      auto: {learner: auto, budget: 40000}
      card: {learner: card, budget: 70000}

  cliff:
    source: {gymnasium: CliffWalking-v1, columns: [cell], actions: [up, right, down, left]}
    samples: {steps: 5000}
    runs: 5
    test_episodes: 1
    methods:
      auto: {learner: auto, budget: 5000}

  taxi:
    source: {gymnasium: Taxi-v4}
    samples: {steps: 10000}
    runs: 5
    test_episodes: 500
    methods:
      auto: {learner: auto, budget: 40000}

  lander:
    source: &lander
      gymnasium: LunarLander-v3
      columns: [x, y, vx, vy, angle, spin, left leg, right leg]
      actions: [nothing, left engine, main engine, right engine]
    samples: {steps: 20000}
    runs: 5
    methods:
      auto: {learner: auto, budget: 80000}
      card: {learner: card, budget: 230000, max_features: 10}

  lander-from-an-expert:
    source: *lander
    samples: {steps: 10000}
    runs: 5
    methods:
      card:
        learner: card
        teacher: workflow.studies.experts:lander
        budget: 190000
        max_features: 10

  pendulum:
    source: {gymnasium: Pendulum-v1, columns: [cos, sin, spin], levels: 3}
    samples: {steps: 10000}
    runs: 5
    methods:
      card: {learner: card, budget: 60000}

  throttle:
    source: {gymnasium: MountainCarContinuous-v0, columns: [position, speed]}
    samples: {steps: 10000}
    runs: 5
    methods:
      card: {learner: card, budget: 60000}

  six-blocks:
    source: {domain: blocksworld, blocks: 6}
    samples: {steps: 30000, collector: explore, until_goal: false}
    runs: 10
    methods:
      auto: {learner: auto, budget: 100000}
