# The linear encoder paper's experiments: 50 runs, each tested on 100 episodes.
output: results/encoder-study
seed: 2016

experiments:
  pendulum:
    source: {domain: pendulum-pixels}
    samples: {episodes: [50, 100, 200, 400, 1000]}
    runs: 50
    batch: 50
    methods:
      encoder-1: {learner: encoder, preset: paper}
      encoder-2: {learner: encoder, preset: paper, updates: 2}
      rbf: {learner: lspi, preset: paper, basis: rbf, observe: state}
      random: {learner: random-projection, preset: paper}
      omp-td: {learner: omp-td, preset: paper}
      random-fitted-q: {learner: random-projection}
      default: {learner: encoder}

  blackjack-1:
    source: {domain: blackjack-digits, images_per_digit: 1}
    samples: &episodes {episodes: [1000, 10000, 100000]}
    runs: 50
    batch: 50
    methods:
      encoder: &encoder {learner: encoder, preset: paper}
      random: &random {learner: random-projection, preset: paper}
      indicators: {learner: lspi, basis: indicators, observe: state}
      default: &default {learner: encoder}

  blackjack-3:
    source: {domain: blackjack-digits, images_per_digit: 3}
    samples: *episodes
    runs: 50
    batch: 50
    methods: &from-images {encoder: *encoder, random: *random, default: *default}

  blackjack-10:
    source: {domain: blackjack-digits, images_per_digit: 10}
    samples: *episodes
    runs: 50
    batch: 50
    methods: *from-images

  # Beyond the paper: the same lift, 8 codes and network, with three ways to choose the codes.
  catch:
    source: {gymnasium: "basisforge.domains.picture_tasks:basisforge/Catch-v0"}
    samples: {steps: 5000}
    runs: 5
    methods:
      codes: {learner: encoder, objective: [bellman, pca, random], k: 8, budget: 10000}

  cluttered-pendulum:
    source: {gymnasium: "basisforge.domains.picture_tasks:basisforge/ClutteredPendulum-v0"}
    samples: {steps: 15000}
    runs: 5
    test_episodes: 30
    methods:
      codes: {learner: encoder, objective: [bellman, pca, random], k: 8, budget: 15000, gamma: 0.95}
