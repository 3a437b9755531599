"""Reports as text for people and programs. Text from a package stays text in each."""
