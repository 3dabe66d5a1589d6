# `auto` on Gymnasium's own environments, with every simulator step counted. About 6 minutes on two cores.
# LunarLander needs Box2D: pip install "gymnasium[box2d]".
output: results/gymnasium
seed: 0

experiments:
  cartpole:
    source: {gymnasium: CartPole-v1}
    samples: {steps: 5000}
    runs: 5
    test_episodes: 100
    methods:
      auto: {learner: auto, budget: 20000}

  mountaincar:
    source: {gymnasium: MountainCar-v0}
    samples: {steps: 10000}
    runs: 5
    test_episodes: 100
    methods:
      auto: {learner: auto, budget: 40000}

  acrobot:
    source: {gymnasium: Acrobot-v1}
    samples: {steps: 10000}
    runs: 5
    test_episodes: 100
    methods:
      auto: {learner: auto, budget: 40000}

  cliff:
    source: {gymnasium: CliffWalking-v1}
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
    source: {gymnasium: LunarLander-v3}
    samples: {steps: 20000}
    runs: 5
    test_episodes: 100
    methods:
      auto: {learner: auto, budget: 80000}

  six-blocks:
    source: {domain: blocksworld, blocks: 6}
    samples: {steps: 30000, collector: explore, until_goal: false}
    runs: 10
    methods:
      auto: {learner: auto, budget: 100000}
