"""Decides what runs where and when: on this machine (`local`) or on a Ray cluster (`cluster`)."""
