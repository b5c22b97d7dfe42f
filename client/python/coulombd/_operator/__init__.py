"""What coulombd.torch and coulombd.jax are made of.

Both rest on one call of the engine. It gives the energy and its gradient by every
variable, differentiated along up to two directions. Each derivative of that call is
the same call with one more direction, or with another in the place of one.
"""
