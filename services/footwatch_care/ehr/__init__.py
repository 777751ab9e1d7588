"""What care shows in the EHR: written-back resources and CDS Hooks cards."""
