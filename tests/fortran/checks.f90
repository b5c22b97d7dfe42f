! Assertions that say what failed, and count.
module checks
   use coulomb, only: COULOMB_OK, coulomb_last_error
   implicit none
   private
   public :: expect, expect_near, expect_text, must, finish

   integer :: made = 0, failed = 0

contains

   subroutine expect(what, holds)
      character(*), intent(in) :: what
      logical, intent(in) :: holds
      made = made + 1
      if (holds) return
      failed = failed + 1
      print '("failed: ", a)', what
   end subroutine

   subroutine expect_near(what, got, wanted, limit)
      character(*), intent(in) :: what
      double precision, intent(in) :: got(:), wanted(:), limit
      call expect(what, all(abs(got - wanted) <= limit))
      if (.not. all(abs(got - wanted) <= limit)) print *, got, "is not", wanted
   end subroutine

   ! Fortran's own comparison overlooks trailing blanks.
   subroutine expect_text(got, wanted)
      character(*), intent(in) :: got, wanted
      call expect("'"//got//"' is '"//wanted//"'", got == wanted .and. len(got) == len(wanted))
   end subroutine

   subroutine must(status)
      integer, intent(in) :: status
      if (status /= COULOMB_OK) error stop coulomb_last_error()
   end subroutine

   subroutine finish()
      print '(i0, " of ", i0, " checks failed")', failed, made
      if (failed > 0) stop 1
   end subroutine
end module
