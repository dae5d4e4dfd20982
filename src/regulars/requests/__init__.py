"""What each verb can be asked: a model per verb, from which its keywords, flags and help are all made.

These modules, and the settings that they build on, import no table or numerical library, so that help prints quickly.
"""
