"""What tests share: clients, factories and stand-ins for outside services."""
