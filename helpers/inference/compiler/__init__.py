"""Turn one trial's NumPy arithmetic into machine code that runs along all the trials.

`tracing` records the arithmetic, `derivatives` differentiates it, `elementary` and `matrices` spell
out functions such as `exp`, and `loop` compiles the result. A model's author sees none of this.
"""
