# The MHPI paper's experiments at their published sizes, and three that it does not have.
output: results/mhpi-study
seed: 2012

experiments:
  maze:
    source: {domain: maze}
    runs: 40
    batch: 20
    methods: &all
      primitives: {learner: lspi, preset: paper}
      paper: {learner: mhpi, preset: paper}
      paper-best: {learner: mhpi, preset: paper, choose: score}
      mhpi: {learner: mhpi}
      card: {learner: card}
      ifdd: {learner: ifdd, preset: paper}
      omp-td: {learner: omp-td, preset: paper}

  maze-noisy:
    source: {domain: maze, noise: 0.2}
    runs: 40
    batch: 20
    methods: *all

  blocksworld:
    source: {domain: blocksworld}
    runs: 40
    batch: 20
    methods: *all

  pendulum:
    source: {domain: pendulum}
    runs: 40
    batch: 20
    methods: *all

  other-maze:
    source:
      domain: maze
      layout:
        - "....#...G"
        - "....#...."
        - ".##.#.##."
        - "........."
        - "###..###."
        - "........."
        - "S...#...."
    runs: 40
    batch: 20
    methods: &default
      primitives: {learner: lspi, preset: paper}
      mhpi: {learner: mhpi}
      card: {learner: card}

  five-blocks:
    source: {domain: blocksworld, blocks: 5}
    runs: 10
    batch: 5
    methods: *default

  six-blocks:
    source: {domain: blocksworld, blocks: 6}
    samples: {steps: [3000, 30000]}
    runs: 4
    batch: 2
    methods: *default
