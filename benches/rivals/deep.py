"""Stable-Baselines3's DQN and PPO, with the tuned settings of RL Baselines3 Zoo 2.9.2, on one thread."""

import time

import torch
from stable_baselines3 import DQN, PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.vec_env import VecNormalize

from control import mean_return


def _falling(start):
    return lambda remaining: start * remaining


def _dqn(budget, rate, batch, buffer, starts, gamma, target, every, updates, fraction, least):
    return {
        "budget": budget,
        "learning_rate": rate,
        "batch_size": batch,
        "buffer_size": buffer,
        "learning_starts": starts,
        "gamma": gamma,
        "target_update_interval": target,
        "train_freq": every,
        "gradient_steps": updates,
        "exploration_fraction": fraction,
        "exploration_final_eps": least,
        "policy_kwargs": {"net_arch": [256, 256]},
    }


def _ppo(budget, copies, steps, gae_lambda, gamma, epochs, **others):
    usual = {"budget": budget, "copies": copies, "n_steps": steps, "gae_lambda": gae_lambda, "gamma": gamma}
    return usual | {"n_epochs": epochs} | others


# DQN takes no real-valued action, so it has no Pendulum.
SETTINGS = {
    ("DQN", "MountainCar-v0"): _dqn(120_000, 4e-3, 128, 10_000, 1000, 0.98, 600, 16, 8, 0.2, 0.07),
    ("DQN", "CartPole-v1"): _dqn(50_000, 2.3e-3, 64, 100_000, 1000, 0.99, 10, 256, 128, 0.16, 0.04),
    ("DQN", "Acrobot-v1"): _dqn(100_000, 6.3e-4, 128, 50_000, 0, 0.99, 250, 4, -1, 0.12, 0.1),
    ("PPO", "MountainCar-v0"): _ppo(1_000_000, 16, 16, 0.98, 0.99, 4, normalize=True),
    ("PPO", "CartPole-v1"): _ppo(
        100_000, 8, 32, 0.8, 0.98, 20, batch_size=256, learning_rate=_falling(1e-3), clip_range=_falling(0.2)
    ),
    ("PPO", "Acrobot-v1"): _ppo(1_000_000, 16, 256, 0.94, 0.99, 4, normalize=True),
    ("PPO", "Pendulum-v1"): _ppo(100_000, 4, 1024, 0.95, 0.9, 10, learning_rate=1e-3, use_sde=True, sde_sample_freq=4),
}


class _Scoring(BaseCallback):
    """Scores the greedy policy at each of the stops. That time is not counted."""

    def __init__(self, task, stops, is_done):
        super().__init__()
        self.task, self.stops, self.is_done = task, list(stops), is_done
        self.curve, self.began = [], time.process_time()

    def _act_many(self, observations):
        scaler = self.model.get_vec_normalize_env()
        scaled = observations if scaler is None else scaler.normalize_obs(observations)
        return self.model.predict(scaled, deterministic=True)[0]

    def _on_step(self):
        if self.num_timesteps < self.stops[0]:
            return True
        paused = time.process_time()
        score = mean_return(self.task.make, self._act_many, self.task.episodes)
        self.curve.append((self.stops.pop(0), paused - self.began, score))
        self.began += time.process_time() - paused
        return bool(self.stops) and not self.is_done(score)


def curve(algorithm, name, task, stops, seed, is_done):
    """(steps, CPU seconds, return) at each of the `stops` within the Zoo's budget, until `is_done(return)`."""
    torch.set_num_threads(1)
    settings = dict(SETTINGS[algorithm, name])
    budget, env = settings.pop("budget"), make_vec_env(name, settings.pop("copies", 1), seed=seed)
    if settings.pop("normalize", False):
        env = VecNormalize(env, gamma=settings["gamma"])
    model = {"DQN": DQN, "PPO": PPO}[algorithm]("MlpPolicy", env, seed=seed, device="cpu", **settings)
    scoring = _Scoring(task, [*(stop for stop in stops if stop < budget), budget], is_done)
    model.learn(budget, callback=scoring)
    return scoring.curve
