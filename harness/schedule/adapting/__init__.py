"""Fits a job to a machine that cannot run it as it is, by judging a changed copy of it.

shrinking.py   with smaller sizes, for `shrink` and wherever emulation needs them
emulating.py   on the emulated device, for `emulate`
"""
