"""False alarms on published packages."""
