"""Which memories reach the model, and when. Start at for_message.py."""
