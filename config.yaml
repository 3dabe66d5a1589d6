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
      card: {learner: card}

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
    source: {gymnasium: CartPole-v1, columns: [position, speed, angle, spin], actions: [left, right]}
    samples: {steps: [3000]}
    runs: 2
    methods:
      primitives: {learner: lspi}
      mhpi: {learner: mhpi, budget: 150000}
      auto: {learner: auto, budget: 15000}

  cartpole-log:
    source: {log: data/cartpole.csv, env: CartPole-v1}
    methods:
      primitives: {learner: lspi}
      mhpi: {learner: mhpi, budget: 150000}

  pendulum-pixels:
    source: {domain: pendulum-pixels}
    samples: {episodes: [50, 200]}
    runs: 3
    methods:
      paper: {learner: encoder, preset: paper}
      encoder: {learner: encoder}
      random-projection: {learner: random-projection, preset: paper}

  blackjack-digits:
    source: {domain: blackjack-digits, images_per_digit: 10}
    samples: {episodes: [2000, 20000]}
    runs: 2
    methods:
      paper: {learner: encoder, preset: paper}
      encoder: {learner: encoder}
      true-state: {learner: lspi, basis: indicators, observe: state}

  clinic:
    source: {log: data/clinic.csv}
    methods:
      auto: {learner: auto}
