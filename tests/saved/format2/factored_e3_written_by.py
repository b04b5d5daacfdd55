"""Release 0.2.0 wrote this one with this script. Never run it again."""

import rmax

game = rmax.games.sysadmin(4)
agent = rmax.E3.for_env(game, seed=0)
rmax.simulate(game, agent, 3000, seed=0)
agent.save("factored-e3.rmax")
print(agent.stats.known, agent.known_after, agent.discount)
