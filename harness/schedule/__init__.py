"""Decides what runs where and when. Every caller's jobs go through one `Queue`, in two stages.

prebuild   on spare cores: load the solution with no GPU, and make its builds
judge      on a device: several jobs check at once, and take turns to be timed alone
"""
