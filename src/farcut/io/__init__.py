"""Files in and out. The mathematics imports nothing from here."""
