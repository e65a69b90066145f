"""The Sub Agile and Swarm runtimes: two ways to conduct an ordinary goal, in a hidden workspace for each run."""
