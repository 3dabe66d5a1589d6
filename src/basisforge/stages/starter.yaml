# Run with: basisforge run config.yaml --cores 8
# Each stage is cached, so after an edit only what it affects runs again.
output: results
seed: 0 # every random stream derives from this

experiments:
  # A built-in domain: maze, blocksworld, pendulum, pendulum-pixels or blackjack-digits.
  maze:
    source: {domain: maze, noise: 0.2}
    samples: {steps: [200, 1000]} # or {episodes: [...]}
    runs: 5 # independent repeats
    methods: # a label of your choice, then the learner and its options
      primitives: {learner: lspi}
      mhpi: {learner: mhpi}
      card: {learner: card} # a short list of rules that is the whole policy

  # Any Gymnasium environment with discrete actions; `module:id` for your own.
  # cartpole:
  #   source: {gymnasium: CartPole-v1}
  #   samples: {steps: [5000]}
  #   methods:
  #     auto: {learner: auto}

  # Your own log. `basisforge inspect my-log.csv` shows how it is understood.
  # mine:
  #   source:
  #     log: my-log.csv
  #     columns: {action: dose, reward: outcome} # where the names differ from the roles
  #     ignore: [patient_name]
  #   methods:
  #     auto: {learner: auto, gamma: 0.99}
  #     guideline: {policy: card.txt, gamma: 0.99}
