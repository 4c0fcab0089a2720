"""What the model received: how SillyTavern lays out a prompt once the scan has picked the entries."""
