from django.dispatch import Signal

# Sent within an erasure's transaction, with its `plan`, to the apps that this one cannot import.
erased = Signal()
