# A short tour that runs in minutes. docs/configuration.md lists every option.
output: results
seed: 0

experiments:
  maze:
    source: {domain: maze}
    samples: {steps: [200]}
    runs: 5
    methods: &paper-and-default
      primitives: {learner: lspi}
      paper: {learner: mhpi, preset: paper}
      paper-best: {learner: mhpi, preset: paper, choose: score}
      mhpi: {learner: mhpi}

  blocksworld:
    source: {domain: blocksworld}
    samples: {steps: [1000]}
    runs: 5
    methods: *paper-and-default

  pendulum:
    source: {domain: pendulum}
    samples: {steps: [1000]}
    runs: 5
    methods: *paper-and-default

  cartpole:
    source: {gymnasium: CartPole-v1}
    samples: {steps: [3000]}
    runs: 2
    methods:
      primitives: {learner: lspi}
      mhpi: {learner: mhpi, budget: 150000}

  cartpole-log:
    source: {log: data/cartpole.csv, env: CartPole-v1}
    methods:
      primitives: {learner: lspi}
      mhpi: {learner: mhpi, budget: 150000}
