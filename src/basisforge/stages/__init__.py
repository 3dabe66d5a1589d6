"""The four stages as the workflow runs them: collect, learn, evaluate and figures.

`metrics` and `report` gather their results, and `launch` starts the workflow. `fit`, `judge` and
`predict` hold the library's main functions, which the commands and the stages share.
"""
